COPY --from=${GUEST} /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH
