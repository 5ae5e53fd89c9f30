COPY --from=${GUEST} /usr/local /usr/local
COPY --from=${GUEST} /opt /opt
