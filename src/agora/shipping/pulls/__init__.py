"""Landing by a pull request: pushing it, describing it, and following it until it ends."""
