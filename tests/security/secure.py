"""A secure cluster, and its users."""
import base64
import http.client
import json
import re

import wire
from support import ClusterTest


class SecureTest(ClusterTest):
    @classmethod
    def start_options(cls):
        return ["--secure"]

    @classmethod
    def keys(cls, name):
        return cls.cluster.dir / "security" / name

    @classmethod
    def add_user(cls, name, *grants, certificate=False):
        """Each grant is "RIGHTS SCOPE". Returns the path of their credentials."""
        path = cls.cluster.scratch / f"{name}.pem"
        cls.cluster.ok("user", "create", name, path, *["--certificate"] * certificate)
        for grant in grants:
            cls.cluster.ok("grant", name, *grant.split())
        return path

    @staticmethod
    def token_in(path):
        """As "NAME:SECRET", or None if the file has a certificate instead."""
        fields = dict(re.findall(r"^(user|token): *(.*)$", path.read_text(), re.MULTILINE))
        return f"{fields['user']}:{fields['token']}".encode() if "token" in fields else None

    def context(self, credentials=None):
        shown = credentials if credentials and not self.token_in(credentials) else None
        return wire.tls(self.keys("ca.pem"), shown)

    def dial(self, offset, credentials=None):
        connection = wire.dial(self.cluster.base_port + offset, self.context(credentials))
        self.addCleanup(connection.close)
        return wire.protocol_on(connection)

    def get(self, offset, path, credentials=None):
        """The status and the body."""
        token = credentials and self.token_in(credentials)
        login = {"Authorization": b"Basic " + base64.b64encode(token)} if token else {}
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.cluster.base_port + offset, context=self.context(credentials))
        try:
            connection.request("GET", path, headers=login)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def audit(self, process):
        lines = (self.cluster.dir / f"logs/{process}.audit").read_text().splitlines()
        return [(line["user"], line["action"], line["subject"], line["outcome"])
                for line in map(json.loads, lines)]
