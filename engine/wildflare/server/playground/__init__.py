"""A page on which to try texts and changed policies.

endpoints  serves the page and its three calls
walk       takes a question or a draft through the stages
view       puts a verdict in the form that the page draws
page/      HTML, CSS and JavaScript, served as written
"""

from wildflare.server.playground.endpoints import routes

__all__ = ["routes"]
