FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# Native gems need a compiler. Bundles often build those of Ruby itself again: psych, openssl, zlib, fiddle.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps make g++ patch pkg-config libyaml-dev libssl-dev zlib1g-dev libffi-dev
