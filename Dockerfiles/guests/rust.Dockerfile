COPY --from=${GUEST} /usr/local /usr/local
COPY --from=${GUEST} /opt /opt
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
