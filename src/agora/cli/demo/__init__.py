"""The stories that `agora demo` plays."""
