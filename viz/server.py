"""Make Solara's server keep to itself, however it was started."""

import os
import warnings
from urllib.parse import urlsplit

from solara.server import reload, settings

from viz import assets

TITLE = "Incentive ABM"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def configure() -> None:
    """Call this while the app's file is loaded, which is before the server listens."""
    settings.telemetry.mixpanel_enable = False
    settings.main.mode = "production"  # in development mode, the first page reports to Solara's makers
    reload.reloader.on_change = None  # saving a policy's file must not wipe every open tab
    settings.kernel.cull_timeout = "30m"  # a tab that vanishes without a word keeps its uploads no longer
    settings.assets.fontawesome_enabled = False
    settings.theme.show_banner = False
    settings.theme.title, settings.theme.loader = TITLE, "plain"
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # it concerns pages that embed ours
    assets.fill_cache(settings.assets.proxy_cache_dir)


def is_own_page(headers: dict[str, list[str]]) -> bool:
    """Whether a connection comes from our page. Any site that a visitor has open may try to make one.

    Solara does not check, and such a site could download the network that the app was started with.
    """
    if "origin" not in headers:
        return True  # browsers always send one
    origin = urlsplit(headers["origin"][0])
    private = os.environ.get("SERVER_NAME") in _THIS_MACHINE
    # A stranger's name can be made to point at this machine, and then origin and host agree.
    return [origin.netloc] == headers.get("host") and (origin.hostname in _THIS_MACHINE or not private)
