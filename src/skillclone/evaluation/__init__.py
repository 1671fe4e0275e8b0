"""How well a controller does: in closed loop on a plant, or replayed against logs."""
