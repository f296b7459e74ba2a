"""Many runs. What: `arguments`, `grid`, `cases`, `plan`. How: `batch`, `runner`, `executors`, `worker`."""
