"""From a real campaign's log to a posterior over its people. docs/reference/fit.md gives the model."""
