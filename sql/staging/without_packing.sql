-- What is an archive called once it is unpacked?
create or replace macro without_packing(name) as
regexp_replace(name, '(.)\.(zip|ZIP|tar|tgz|tzst|txz|tbz2|tar\.(gz|zst|xz|bz2))$', '\1');
