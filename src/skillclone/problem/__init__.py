"""The job that the logs show, as a value: variables, cost terms and requirements."""
