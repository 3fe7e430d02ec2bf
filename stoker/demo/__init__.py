"""`stoker demo`: a rolling update of real web servers, on a Stoker of its own."""
