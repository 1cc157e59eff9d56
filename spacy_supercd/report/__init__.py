"""How a project is doing: its scores, and one web page that shows them with the rounds."""
