"""One self-contained HTML page about a project. `page` writes it, from what the other modules gather."""
