"""`g2mot stats`."""

from g2mot_ros.cli import options
from g2mot_ros.cli.terminal import as_json, one_line, print_table


def stats(
    inputs: options.Inputs,
    truth: options.Truth = None,
    json_file: options.JsonFile = None,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    image: options.Camera = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure a labelled data set as the G2MOT paper does. App. uses the preset's embedder."""
    options.check_suffix(json_file, ".json")
    from g2mot_ros.cli.batch import Batch
    from g2mot_ros.evaluation import statistics, tables
    from g2mot_ros.recordings.files import write_texts
    from g2mot_ros.recordings.sources import Source, find_sources

    setup = options.chosen_setup(None, preset, assignments)
    with Batch(find_sources(inputs, Source(truth=truth, image=image), every_query=True), jobs, scheduler) as batch:
        samples = [each for _, each in batch.each(statistics.sample, lambda _: (setup,))]
        rows = statistics.rows(samples)
        if json_file:
            apart = {each.source.name: statistics.rows([each]) for each in samples}
            embedder = setup.tracker_config().sections["embedder"].name
            content = {"overall": rows, "recordings": apart, "embedder": embedder, "failures": batch.failures}
            write_texts({json_file: as_json(content)}, [*inputs, *(file for each in samples for file in each.inputs)])
        for each in samples:
            batch.note(each.source, each.notes)
        print_table(*tables.as_table("Statistics", rows))
        if json_file:
            print(one_line(f"wrote {json_file}"))
