"""Runs stages and keeps their results. It knows nothing of EEG.

Ways in
    `memory` and `folder` are the two runners. `forecast`, `submit` and `control` serve the
    commands `check`, `submit`, `status` and `cancel`.
Planning
    `plan` turns stages into shards that fit the `capacity` of a `site` or this `machine`.
    `schedule` hands them out, and `blocks` gathers their inputs.
Storing
    `store` keeps each part under its `fingerprint`, as a `blockfile` or, if published, as zarr
    (`zarrwrite`, `zarrread`). `records` proves what is complete, and `lock` keeps other runs out.
Computing
    `placement` chooses between `threads`, a `remote` dask cluster, and the run's own `cluster`.
    That one's `fleet` has `launchers` start each `worker`, by `scripts` and `queues` on SLURM
    and PBS. A worker is sent a `task`.
"""
