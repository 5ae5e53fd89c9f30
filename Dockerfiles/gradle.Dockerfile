FROM ${BASE}
COPY install-packages.sh /opt/gsd/
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps
