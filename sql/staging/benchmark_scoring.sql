-- How does the user want this benchmark scored? A struct of its `[benchmarks.NAME]` settings; null if it has none.
create or replace macro benchmark_scoring(benchmark_name) as
map_from_entries([
    (each.name, each)
    for each in from_json(
        getvariable('benchmarks'),
        '[{"name": "varchar", "scorer": "varchar", "pass_threshold": "double", "pass_categories": ["varchar"],
           "lower_is_better": "boolean"}]'
    )
])[benchmark_name];
