"""A controller as an IEC 61131-3 function block."""
