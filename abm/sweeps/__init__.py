"""Many runs.

What to run: `file`, `grid`, `cases` and `plan`. How it reaches a worker: `dispatch`, `tasks` and `shipping`.
Where it runs: `pools`, `processes`, `cluster` and `worker`. What is kept: `ledger`, `table`, `store` and `manifest`.
"""
