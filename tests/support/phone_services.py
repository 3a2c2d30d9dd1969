"""The stand-in phone's shell and sync services, each on a connected socket."""
import contextlib
import functools
import os
import select
import signal
import socket
import struct
import subprocess
import threading

STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)


def receive(peer, size):
    data = peer.recv(size, socket.MSG_WAITALL) if size else b""
    if len(data) < size:
        raise EOFError
    return data


def hang_up(peer):
    with contextlib.suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)


def wait_for_hang_up(peer):
    while peer.recv(65536):
        pass


def in_background(work, *arguments):
    """Run until the work is done or its peer has gone."""
    def run():
        with contextlib.suppress(EOFError, OSError):
            work(*arguments)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def find(phone, name):
    """The function that serves a request, or None when adbd would refuse it."""
    text = os.fsdecode(name)
    phone.requests.append(text)
    for prefix, reply in phone.replies.items():
        if text.startswith(prefix):
            return reply and (lambda peer: (peer.sendall(reply), wait_for_hang_up(peer)))
    if phone.state == "stalled":
        return wait_for_hang_up
    if name == b"sync:":
        return lambda peer: serve_sync(phone, peer)
    if name.startswith(b"shell,v2,"):
        return lambda peer: Shell(phone, peer, name.partition(b":")[2]).serve()
    return None


class Shell:
    def __init__(self, phone, peer, command):
        self.peer, self.root, self.lock = peer, bytes(phone.root), threading.Lock()
        self.child = subprocess.Popen(
            [phone.bin / "sh", "-c", phone.move_paths(command)], env=phone.env, cwd=phone.root,
            bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            start_new_session=True)
        phone.children.append(self.child)

    def send(self, kind, data):
        with self.lock:
            self.peer.sendall(struct.pack("<BI", kind, len(data)) + data)

    def may_continue_root(self, data):
        return any(data.endswith(self.root[:size]) for size in range(1, len(self.root)))

    def forward(self, pipe, kind):
        with pipe:
            while data := pipe.read(65536):
                while self.may_continue_root(data) and select.select([pipe], [], [], 0.2)[0] and (
                        more := pipe.read(65536)):
                    data += more
                self.send(kind, data.replace(self.root, b""))

    def feed(self):
        try:
            while True:
                kind, size = struct.unpack("<BI", receive(self.peer, 5))
                data = receive(self.peer, size)
                with contextlib.suppress(BrokenPipeError, ValueError):
                    if kind == STDIN:
                        self.child.stdin.write(data)
                    elif kind == CLOSE_STDIN:
                        self.child.stdin.close()
        finally:
            # As adbd does, hang up the direct child alone.
            self.child.send_signal(signal.SIGHUP)
            self.child.stdin.close()

    def serve(self):
        feeder = in_background(self.feed)
        for thread in [in_background(self.forward, self.child.stdout, STDOUT),
                       in_background(self.forward, self.child.stderr, STDERR)]:
            thread.join()
        status = self.child.wait()
        self.send(EXIT, bytes([status if status >= 0 else 128 - status]))
        self.peer.shutdown(socket.SHUT_WR)
        feeder.join()


def sync_message(name, data=b""):
    return name + struct.pack("<I", len(data)) + data


def sync_status(path, is_wide):
    try:
        status = path.lstat()
    except OSError as error:
        return struct.pack("<I64x", error.errno) if is_wide else bytes(12)
    if is_wide:
        return struct.pack("<20xI12xQ8xq8x", status.st_mode, status.st_size, int(status.st_mtime))
    return struct.pack("<III", status.st_mode, status.st_size % 2**32, int(status.st_mtime))


def sync_stat(phone, peer, remote, is_wide=False):
    peer.sendall((b"LST2" if is_wide else b"STAT") + sync_status(phone.path(remote), is_wide))


def sync_list(phone, peer, remote, is_wide=False):
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        for name in [".", "..", *os.listdir(phone.path(remote))]:
            peer.sendall((b"DNT2" if is_wide else b"DENT") +
                         sync_status(phone.path(remote) / name, is_wide) +
                         sync_message(b"", os.fsencode(name)))
    peer.sendall(b"DONE" + bytes(72 if is_wide else 16))


def sync_receive(phone, peer, remote):
    with open(phone.path(remote), "rb") as file:
        while data := file.read(65536):
            peer.sendall(sync_message(b"DATA", data))
    peer.sendall(sync_message(b"DONE"))


def sync_send(phone, peer, argument):
    remote, _, mode = argument.rpartition(b",")
    content = bytearray()
    while (header := struct.unpack("<4sI", receive(peer, 8)))[0] == b"DATA":
        content += receive(peer, header[1])
    phone.write(remote, content).chmod(int(mode) & 0o777)
    peer.sendall(sync_message(b"OKAY"))


def serve_sync(phone, peer):
    requests = {b"STAT": sync_stat, b"LIST": sync_list, b"RECV": sync_receive, b"SEND": sync_send}
    if int(phone.getprop("ro.build.version.sdk")) >= 30:
        requests |= {b"LST2": functools.partial(sync_stat, is_wide=True),
                     b"LIS2": functools.partial(sync_list, is_wide=True)}
    while (header := struct.unpack("<4sI", receive(peer, 8)))[0] != b"QUIT":
        argument = receive(peer, header[1])
        if header[0] not in requests:
            return peer.sendall(sync_message(b"FAIL", b"unknown command"))
        try:
            requests[header[0]](phone, peer, argument)
        except OSError as error:
            return peer.sendall(sync_message(b"FAIL", f"open failed: {error.strerror}".encode()))
