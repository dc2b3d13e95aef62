"""How often decoders with and without signal are called `signal`."""
