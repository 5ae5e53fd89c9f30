ARG PACKAGES
COPY install-packages.sh /opt/gsd/
RUN sh /opt/gsd/install-packages.sh $PACKAGES
