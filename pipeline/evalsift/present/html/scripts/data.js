// The page's data. Each part is compressed JSON, and is unpacked when it is first needed.

const unpacked = new Map();

// A promise of the part, or of null if the page had no room for it.
function part(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(byId(`pack-${name}`)));
  return unpacked.get(name);
}

async function unpack(holder) {
  if (!holder) return null;
  const text = atob(holder.textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

let listed;

// The list of trials, with an object for each. `index` is its place in the queue for room.
async function listing() {
  const found = await part("trials");
  const names = Object.keys(found.columns);
  listed ??= found.columns.id.map((_, index) => {
    const trial = { index };
    for (const name of names) trial[name] = found.columns[name][index];
    return trial;
  });
  return { ...found, trials: listed };
}

async function logsOf(trial, list) {
  return (await part(`logs-${Math.floor(trial.index / list.per_pack)}`))?.[trial.index % list.per_pack];
}

const shared = await part("shared");
const policies = Object.keys(shared.policies);
