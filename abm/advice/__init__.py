"""What a fit is for: what the log shows, next step's offers, and a forecast."""
