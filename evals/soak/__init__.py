"""The soak: the whole product at work, under every fault, against a model of what it must hold."""
