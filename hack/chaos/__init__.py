"""Runs tasks on the dev stack while faults strike, and checks what the clients saw."""
