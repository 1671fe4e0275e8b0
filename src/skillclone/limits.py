"""Stated limits on input, set well above real use. Past one, input is refused at once."""

EXPRESSION_LENGTH = 10_000  # characters
EXPRESSION_DEPTH = 64
DELAY_STEPS = 1_000
CONTROLLER_BYTES = 32 * 2**20
CONTROLLER_OPERATIONS = 500_000
RULES = 128  # per tree or rule list
LEVELS = 64  # of a discrete actuator

LOG_BYTES = 2 * 2**30  # of one file, once unpacked
LOG_UNPACKED_FREELY = 256 * 2**20  # past this, a file may unpack only so many times its size:
LOG_UNPACKING_RATIO = 200
LOG_COLUMNS = 2_000
LOG_CELLS = 250_000_000  # of one table, also after resampling
WORKBOOK_CELLS = 20_000_000  # their reader ends the process if it runs out of memory
LOG_PREAMBLE_LINES = 400  # above the first row of a table
VECTOR_PARTS = 256  # a longer vector, such as an image, is left out
