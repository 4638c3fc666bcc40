"""An RTSP camera and an MQTT broker on the loopback interface."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def serve(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


@contextmanager
def rtsp_camera(program):
    """Gives the variable that launcher.py finds it by."""
    with serve(program, "0") as output:
        yield {"RTSP_PORT": str(int(output.readline()))}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [str(one.getsockname()[1]) for one in sockets]


class Broker:
    """Keeps what is published until it is asked for."""

    def __init__(self, port, tls_port):
        self.env = {"MQTT_PORT": port, "MQTTS_PORT": tls_port}
        self.client = ["-h", "127.0.0.1", "-p", port, "-q", "1"]
        self.reader = ["mosquitto_sub", *self.client, "-c", "-i", "reader", "-t", "#", "-v"]
        subprocess.run([*self.reader, "-E"], check=True)

    def messages(self):
        """Each is its topic, a space and its text."""
        subprocess.run(["mosquitto_pub", *self.client, "-t", "end", "-m", "end"], check=True)
        found = []
        with serve(*self.reader) as output:
            for line in output:
                if line == "end end\n":
                    break
                found.append(line.rstrip())
        return found


@contextmanager
def mqtt_broker(folder):
    """Its certificate is `ca.pem` in the folder."""
    make_certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=broker "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    subprocess.run(make_certificate.split(), cwd=folder, check=True, capture_output=True)
    port, tls_port = free_ports(2)
    (folder / "broker.conf").write_text(
        f"user {getpass.getuser()}\nallow_anonymous true\nlistener {port} 127.0.0.1\n"
        f"listener {tls_port} 127.0.0.1\ncertfile {folder}/ca.pem\nkeyfile {folder}/key.pem\n"
    )
    with serve(MOSQUITTO, "-c", folder / "broker.conf") as output:
        assert any(line.endswith(" running\n") for line in output), "mosquitto does not start"
        yield Broker(port, tls_port)
