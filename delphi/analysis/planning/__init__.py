"""Planning a panel: how often it would reach the right verdict, and which flags it could detect."""
