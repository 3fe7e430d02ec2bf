"""`--embedded`: the engine and the API inside a client command, with no port."""
