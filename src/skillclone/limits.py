"""Stated limits on input, set well above real use. Past one, input is refused at once."""

EXPRESSION_LENGTH = 10_000  # characters
EXPRESSION_DEPTH = 64
DELAY_STEPS = 1_000
CONTROLLER_BYTES = 32 * 2**20
CONTROLLER_OPERATIONS = 500_000
RULES = 128  # per tree or rule list
LEVELS = 64  # of a discrete actuator
