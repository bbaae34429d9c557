"""The routes that check text and generate none.

check        Wildflare's own, which `openapi` describes
moderations  OpenAI's form
litellm      LiteLLM's generic guardrail form
"""

from starlette.routing import Route

from wildflare.server.call import OpenRoute
from wildflare.server.checks import check, litellm, moderations, openapi

routes = [
    Route("/v1/check", check.answer, methods=["POST"]),
    Route("/v1/moderations", moderations.answer, methods=["POST"]),
    Route("/beta/litellm_basic_guardrail_api", litellm.answer, methods=["POST"]),
    OpenRoute("/openapi.json", openapi.answer),
]
