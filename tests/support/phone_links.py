"""The two ways to a stand-in phone: an adb server's protocol, and adbd's own."""
import base64
import os
import socket
import struct
import tempfile
import threading

from support import phone_services
from support.phone_services import hang_up, in_background, receive, wait_for_hang_up

SHA1_DIGEST_INFO = bytes.fromhex("3021300906052b0e03021a05000414")
TOKEN, SIGNATURE, PUBLIC_KEY = 1, 2, 3


class Connections(set):
    def close(self):
        for peer in list(self):
            hang_up(peer)

    def hold(self, peer, work):
        self.add(peer)
        try:
            work(peer)
        finally:
            self.discard(peer)


def listen(case, family, address, serve):
    listener, peers = socket.create_server(address, family=family), Connections()

    def serve_and_close(peer):
        with peer:
            if family == socket.AF_INET:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peers.hold(peer, serve)

    def accept():
        while True:
            in_background(serve_and_close, listener.accept()[0])

    thread = in_background(accept)
    case.addCleanup(lambda: (hang_up(listener), thread.join(), listener.close(), peers.close()))
    return listener.getsockname()


def counted(text):
    return b"%04x" % len(text.encode()) + text.encode()


class AdbServer:
    """Listens on a Unix socket, or on loopback `port`. `phones` may change at any time. Phone N is
    at the USB port 1-N, after `usb_prefix`; if that is None, no phone is on USB."""

    REFUSALS = {"offline": "device offline",
                "unauthorized": "device unauthorized.\nThis adb server's $ADB_VENDOR_KEYS is not "
                                "set\nTry 'adb kill-server' if that seems wrong."}

    def __init__(self, case, *phones, tcp=False, usb_prefix="usb:"):
        self.phones, self.requests, self.usb_prefix = list(phones), [], usb_prefix
        if tcp:
            self.port = listen(case, socket.AF_INET, ("127.0.0.1", 0), self.serve)[1]
            case.env["ADB_SERVER_SOCKET"] = f"tcp:127.0.0.1:{self.port}"
        else:
            path = tempfile.mkdtemp(prefix="adb-", dir=case.folder) + "/socket"
            listen(case, socket.AF_UNIX, path, self.serve)
            case.env["ADB_SERVER_SOCKET"] = f"localfilesystem:{path}"

    def attached(self):
        return {number: phone for number, phone in enumerate(self.phones, 1)
                if phone.state != "unplugged"}

    def usb_port(self, number):
        return [] if self.usb_prefix is None else [f"{self.usb_prefix}1-{number}"]

    def listing(self):
        lines = []
        for number, phone in self.attached().items():
            state = "device" if phone.state in ("silent", "stalled") else phone.state
            model = f"product:stand_in model:{phone.model.replace(' ', '_')} device:stand_in "
            lines.append(f"{phone.serial:22} {' '.join([state, *self.usb_port(number)])} "
                         f"{model if state == 'device' else ''}transport_id:{number}\n")
        return "".join(lines)

    def serve(self, peer):
        request = receive(peer, int(receive(peer, 4), 16)).decode()
        self.requests.append(request)
        kind, _, wanted = request.removeprefix("host:").partition(":")
        if kind == "version":
            peer.sendall(b"OKAY" + counted("0029"))
        elif kind == "devices-l":
            peer.sendall(b"OKAY" + counted(self.listing()))
        elif kind.startswith("track-devices"):
            self.track(peer)
        elif kind in ("transport", "transport-id"):
            self.switch(peer, wanted, [
                phone for number, phone in self.attached().items()
                if wanted in ([phone.serial, *self.usb_port(number)] if kind == "transport"
                              else [str(number)])])
        else:
            peer.sendall(b"FAIL" + counted("unknown host service"))

    def track(self, peer):
        peer.sendall(b"OKAY" + counted(told := self.listing()))
        peer.settimeout(0.05)
        while True:
            try:
                return peer.recv(1)
            except TimeoutError:
                if told != self.listing():
                    peer.sendall(counted(told := self.listing()))

    def switch(self, peer, wanted, phones):
        denied = [phone for phone in self.phones if phone.state.startswith("no permissions")]
        phones = [phone for phone in phones if phone not in denied]
        refusal = ("insufficient permissions for device\nSee [url]" if denied and not phones else
                   f"device '{wanted}' not found" if not phones else
                   "more than one device" if phones[1:] else self.REFUSALS.get(phones[0].state))
        if refusal:
            return peer.sendall(b"FAIL" + counted(refusal))
        phone = phones[0]
        peer.sendall(b"OKAY")
        name = receive(peer, int(receive(peer, 4), 16))
        if phone.state == "detached":
            return peer.sendall(b"FAIL" + counted("device offline (transport offline)"))
        if phone.state == "silent":
            return phone.connections.hold(peer, wait_for_hang_up)
        service = phone_services.find(phone, name)
        peer.sendall(b"OKAY" if service else b"FAIL" + counted("closed"))
        if service:
            phone.connections.hold(peer, service)


def parse_public_key(line):
    """The modulus and exponent of a key in Android's form, whose derived fields must be right."""
    words, inverse, modulus, square, exponent = struct.unpack(
        "<II256s256sI", base64.b64decode(line.split(b" ")[0], validate=True))
    modulus = int.from_bytes(modulus, "little")
    assert words == 64 and (inverse * modulus + 1) % 2**32 == 0
    assert int.from_bytes(square, "little") == pow(2, 4096, modulus)
    return modulus, exponent


def is_signed(token, signature, key):
    padded = b"\0\1" + b"\xff" * 218 + b"\0" + SHA1_DIGEST_INFO + token
    modulus, exponent = parse_public_key(key)
    return pow(int.from_bytes(signature, "big"), exponent, modulus) == int.from_bytes(padded, "big")


class Adbd:
    """Listens on loopback. With `secure`, a host must hold one of `keys`; any other key joins
    `prompts`, and waits until accept_prompt() is called."""

    def __init__(self, case, phone, secure=False, tls=False, max_payload=1 << 20):
        self.phone, self.secure, self.tls, self.max_payload = phone, secure, tls, max_payload
        self.keys, self.prompts = [], []
        self.port = listen(case, socket.AF_INET, ("127.0.0.1", 0), self.serve)[1]
        self.id = f"tcp:127.0.0.1:{self.port}"

    def serve(self, peer):
        if self.phone.state != "unplugged":
            self.phone.connections.hold(peer, lambda _: Transport(self, peer).serve())

    def accept_prompt(self):
        key, transport = self.prompts[-1]
        self.keys.append(key)
        transport.greet()


class Transport:
    def __init__(self, adbd, peer):
        self.adbd, self.phone, self.peer = adbd, adbd.phone, peer
        self.lock, self.streams, self.is_online = threading.Lock(), {}, False

    def send(self, command, first, second, payload=b""):
        magic = int.from_bytes(command, "little") ^ 0xffffffff
        with self.lock:
            self.peer.sendall(
                struct.pack("<4s5I", command, first, second, len(payload), 0, magic) + payload)

    def greet(self):
        self.is_online = True
        self.send(b"CNXN", 0x01000001, self.adbd.max_payload,
                  f"device::ro.product.model={self.phone.model};features=shell_v2,cmd".encode())

    def challenge(self):
        self.token = os.urandom(20)
        self.send(b"AUTH", TOKEN, 0, self.token)

    def shake_hands(self, command, kind, payload):
        if command == b"CNXN" and self.adbd.tls:
            self.send(b"STLS", 0x01000000, 0)
        elif command == b"CNXN" and not self.adbd.secure:
            self.send(b"CLSE", 7, 7)  # left over from an earlier host, as happens on USB
            self.greet()
        elif command == b"AUTH" and kind == PUBLIC_KEY:
            assert payload.endswith(b"\0") and parse_public_key(payload)
            self.adbd.prompts.append((payload[:-1], self))
        elif command == b"AUTH" and any(is_signed(self.token, payload, key)
                                        for key in self.adbd.keys):
            self.greet()
        else:
            self.challenge()

    def open(self, host_id, name):
        service = phone_services.find(self.phone, name.removesuffix(b"\0"))
        if not service:
            return self.send(b"CLSE", 0, host_id)
        ours, theirs = socket.socketpair()
        own_id, acknowledged = host_id + 1000, threading.Semaphore(0)
        self.streams[own_id] = ours, acknowledged
        self.send(b"OKAY", own_id, host_id)

        def run():
            with theirs:
                service(theirs)

        def forward():
            try:
                while data := ours.recv(self.adbd.max_payload):
                    self.send(b"WRTE", own_id, host_id, data)
                    acknowledged.acquire()
            finally:
                self.close(own_id)
                ours.close()
                self.send(b"CLSE", own_id, host_id)

        in_background(run)
        in_background(forward)

    def close(self, own_id):
        if stream := self.streams.pop(own_id, None):
            hang_up(stream[0])
            stream[1].release(1 << 16)

    def take(self, command, host_id, own_id, payload):
        stream = self.streams.get(own_id)
        if command == b"OPEN":
            self.open(host_id, payload)
        elif command == b"CLSE":
            self.close(own_id)
        elif command == b"OKAY" and stream:
            stream[1].release()
        elif command == b"WRTE" and stream:
            try:
                stream[0].sendall(payload)
            except OSError:
                return
            self.send(b"OKAY", own_id, host_id)

    def serve(self):
        try:
            while True:
                command, first, second, size, checksum, magic = struct.unpack(
                    "<4s5I", receive(self.peer, 24))
                payload = receive(self.peer, size)
                assert magic == int.from_bytes(command, "little") ^ 0xffffffff
                assert size <= self.adbd.max_payload and checksum in (0, sum(payload))
                if self.phone.state in ("silent", "offline"):
                    continue
                if self.is_online:
                    self.take(command, first, second, payload)
                else:
                    self.shake_hands(command, first, payload)
        finally:
            for own_id in list(self.streams):
                self.close(own_id)
