FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# Native addons need python3, make and g++.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps python3 make g++
