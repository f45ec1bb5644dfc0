"""The messages of protocol version 1, generated from proto/ by generate.py."""
