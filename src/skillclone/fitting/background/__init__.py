"""Background knowledge as columns, after DINUS (Lavrac and Dzeroski)."""
