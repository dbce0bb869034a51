import pytest
from hypothesis import HealthCheck, settings
from support.chromium import stock_chromium
from support.proxy import running_proxy
from support.site import Site
from support.tls import make_certificate

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other_site():
    """A site on an address that the `proxy` fixture does not allow."""
    with Site("127.0.0.2") as site:
        yield site


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The file that a proxy has to trust, and the context with which a site serves it."""
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def proxy():
    """A proxy with the default policy that allows every site on 127.0.0.1."""
    with running_proxy("127.0.0.1:*") as proxy:
        yield proxy


@pytest.fixture(scope="module")
def browser():
    with stock_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, proxy):
    """A page whose traffic goes through `proxy`."""
    with browser.new_context(proxy=proxy.playwright, ignore_https_errors=True) as context:
        yield context.new_page()
