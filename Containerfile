# docker build -f Containerfile -t settle .
# docker build -f Containerfile -t settle-flink --target flink .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION=$VERSION

FROM mambaorg/micromamba:2 AS highs
USER root
RUN micromamba create --yes --prefix /opt/highs --override-channels --channel conda-forge highs=1.15.1

FROM maven:3-eclipse-temurin-17 AS adapter
COPY . /src
RUN mvn --batch-mode --file /src/integrations/flink --projects adapter --also-make -DskipTests package

# Flink's client with the adapter. TaskManagers and the JobManager run the stock image.
FROM flink:2.3.0-java17 AS flink
COPY --from=adapter /src/integrations/flink/adapter/target/settle-flink.jar /opt/flink/lib/

# Not a static image, since HiGHS is loaded at run time and needs glibc.
FROM debian:stable-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl jq \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 7950 settle \
    && install -d -o settle -m 700 /var/lib/settle
COPY --from=highs /opt/highs/lib /opt/highs/lib
COPY --from=build /src/settle /src/configs/kubernetes/agent-on-node /usr/local/bin/
ENV SETTLE_HIGHS=/opt/highs/lib/libhighs.so SETTLE_DATA_DIR=/var/lib/settle
USER 7950
VOLUME /var/lib/settle
EXPOSE 7950/tcp 7951/tcp 7951/udp
ENTRYPOINT ["settle"]
CMD ["agent"]
