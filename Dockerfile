# docker build -t wildflare .
# docker run -p 8000:8000 -e WILDFLARE_API_KEY -e WILDFLARE_UPSTREAM_KEY wildflare --upstream https://api.openai.com/v1

# 3.14, because onnxruntime has no build for 3.15.
FROM python:3.14-slim AS build
RUN python -m venv /opt/wildflare
COPY . /source
RUN /opt/wildflare/bin/pip install --no-cache-dir '/source[otel]'

FROM python:3.14-slim
COPY --from=build /opt/wildflare /opt/wildflare
ENV PATH=/opt/wildflare/bin:$PATH
RUN useradd --create-home --uid 10001 wildflare
USER 10001
# A wildflare.yaml in a folder that is mounted here is the policy.
WORKDIR /policies
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["wildflare", "serve", "--host", "0.0.0.0"]
