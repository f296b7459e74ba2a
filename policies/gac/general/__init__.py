"""gac-general: one actor and critic for any network, options and terms. It plays on NumPy, and needs no practice."""
