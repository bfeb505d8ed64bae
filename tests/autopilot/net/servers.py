"""A loopback server whose behaviour a test scripts at the level of bytes."""

import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def answer(body=b"ok", status=200, headers=""):
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, respond, tls):
        super().__init__(("127.0.0.1", 0), None)
        self.respond, self.tls = respond, tls
        self.requests, self.connections = [], []
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def finish_request(self, stream, _address):
        with suppress(OSError):
            stream = self.tls.wrap_socket(stream, server_side=True) if self.tls else stream
            self.connections.append(stream)
            with stream:
                while request := stream.recv(65536):
                    self.requests.append(request)
                    self.respond(stream, request)

    def dial(self, _address, _port, timeout):
        """A dialler that ends up here, whatever it is asked for."""
        return socket.create_connection(self.server_address, timeout)


@contextmanager
def serving(respond=lambda stream, _request: stream.sendall(answer()), tls=None):
    with Server(respond, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def self_signed(host, folder):
    """A server's TLS context, and its certificate as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(certificate + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context, certificate.decode()
