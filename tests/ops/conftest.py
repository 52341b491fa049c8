import pytest

from tests.ops import onednn


@pytest.fixture(scope="session")
def dnnl(tmp_path_factory):
    driver = onednn.Driver(onednn.build(tmp_path_factory.mktemp("onednn")))
    yield driver
    driver.close()
