from ipaddress import ip_address

import pytest

from autopilot.errors import Invalid
from autopilot.net import Reach, check_url, is_local, origin_of
from autopilot.net.addresses import Kind, classify

EDGES = {
    Kind.PUBLIC: "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 "
    "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 223.255.255.255 "
    "2606:4700::1 2001:200::1 64:ff9b::808:808",
    Kind.LOOPBACK: "127.0.0.0 127.255.255.255 ::1",
    Kind.PRIVATE: "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255 "
    "192.168.0.0 192.168.255.255 198.18.0.0 fc00:: fdff::1",
    Kind.LINK_LOCAL: "169.254.0.0 169.254.255.255 fe80::1 febf::1",
    Kind.RESERVED: "0.0.0.0 0.255.255.255 192.0.0.192 192.0.2.1 224.0.0.1 255.255.255.255 100.100.100.200 "
    ":: ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:8.8.8.8 ::10.0.0.1 64:ff9b::a00:1 64:ff9b::7f00:1 "
    "64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fec0::1 ff02::1 fd00:ec2::254",
}


@pytest.mark.parametrize("kind", EDGES)
def test_the_edges_of_each_range(kind):
    assert [address for address in EDGES[kind].split() if classify(ip_address(address)) is not kind] == []


def test_only_localhost_and_loopback_literals_are_local():
    assert all(is_local(f"http://{host}/") for host in ["localhost", "LOCALHOST:1", "127.0.0.9", "[::1]"])
    assert not any(is_local(f"http://{h}/") for h in ["localhost.example.com", "2130706433", "0.0.0.0"])


@pytest.mark.parametrize(
    ("url", "private", "reason"),
    [
        ("http://api.example.com", False, "plain http"),
        ("https://10.0.0.1", False, "--allow-private-network"),
        ("https://169.254.0.1", True, "link-local"),
        ("https://[::ffff:127.0.0.1]", True, "reserved"),
        ("ftp://api.example.com", True, "must start with"),
        ("api.example.com/v1", True, "must start with"),
        ("https://me:hunter2@api.example.com", True, "password"),
        ("https://api.example.com:99999", True, "malformed"),
        ("https://{region}.example.com", True, "malformed"),
        ("https://api..example.com", True, "malformed"),
    ],
)
def test_refusals_name_their_cause(url, private, reason):
    with pytest.raises(Invalid, match=reason) as refusal:
        check_url(url, Reach(allow_private_network=private))
    assert "hunter2" not in refusal.value.message


def test_an_origin_has_one_spelling():
    assert origin_of("HTTPS://Bücher.Example:443/a?key=1") == "https://xn--bcher-kva.example"
    assert origin_of("http://[0:0::1]:81") == "http://[::1]:81"
