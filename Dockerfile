FROM --platform=$BUILDPLATFORM golang:1.26.7 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/stopscope/stopscope/internal/buildinfo.release=$VERSION" \
      -o /out/exporter ./cmd/exporter \
    && mkdir -m 1777 /out/tmp && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV STOPSCOPE_PROXY_LISTEN_ADDRESS=0.0.0.0:4380 \
    STOPSCOPE_WEB_LISTEN_ADDRESS=0.0.0.0:4381 \
    STOPSCOPE_STORAGE_DISABLED=true \
    STOPSCOPE_STORAGE_PATH=/data
EXPOSE 4380 4381
ENTRYPOINT ["/exporter"]
CMD ["serve"]
