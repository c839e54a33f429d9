"""Runs stages and keeps their results. It knows nothing of EEG.

Ways in
    `direct` and `folder` are the two runners. `forecast`, `submit` and `control` serve the
    commands `check`, `submit`, `status` and `cancel`.
Planning
    `plan` turns stages into shards that fit the `capacity` of a `site` or this `machine`.
    `schedule` hands them out, and `shards` gathers their inputs.
Storing
    `store` keeps each part under its `fingerprint`, as a `blockfile` or, if published, as zarr
    (`zarrstore`). `records` proves what is complete, and `lock` keeps other runs out.
Computing
    `placement` chooses between `threads`, the user's dask cluster and the run's own `cluster`, and
    `execute` runs shards on either cluster. A `worker` is sent a `task`, and waits out `nfs`.
Queues
    `jobs` are dask-jobqueue's, with `scripts` from the site file. `watch` replaces them or gives
    up, by what `queues` report.
"""
