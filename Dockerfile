# A local cluster, for systems other than Debian and Ubuntu. docs/install.md says how to run it.
FROM debian:12 AS build
COPY . /src
RUN /src/bin/package.sh

FROM debian:12-slim
COPY --from=build /src/build/regiondb_*.deb /tmp/
RUN apt-get update && \
    apt-get install -y --no-install-recommends /tmp/regiondb_*.deb ieee-data && \
    rm -rf /tmp/regiondb_*.deb /var/lib/apt/lists/*
COPY packaging/container.sh /usr/local/bin/
USER regiondb
ENV REGIONDB_DIR=/var/lib/regiondb
VOLUME /var/lib/regiondb
# The web page; the region servers; HBase's Thrift 1 and 2.
EXPOSE 7401 7421-7423 7500 7501
HEALTHCHECK CMD ["regiondb", "--timeout", "10s", "wait"]
ENTRYPOINT ["container.sh"]
