import pytest

from wildflare.plugin import Detector, Repairer, Retriever, Wrapper


@pytest.fixture
def plugin():
    """plugin(name, detect=function, **attributes) makes a plugin class out of a function."""
    bases = {"detect": Detector, "retrieve": Retriever, "repair": Repairer, "wrap": Wrapper}

    def plugin(name, **members):
        [method] = members.keys() & bases.keys()
        members[method] = staticmethod(members[method])
        return type(name, (bases[method],), {"name": name, "labels": ("hit",)} | members)

    return plugin
