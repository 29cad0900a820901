FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY featurizers featurizers
COPY app app
COPY migrations migrations
RUN python -m venv /opt/featurizers \
    && /opt/featurizers/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres,sql,s3,dask,onnx]'

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home featurizers && install -d -o featurizers /data
COPY --from=build /opt/featurizers /opt/featurizers
ENV PATH=/opt/featurizers/bin:$PATH \
    FEATURIZERS_HOST=0.0.0.0 \
    FEATURIZERS_PORT=8000 \
    FEATURIZERS_DATA_DIR=/data
USER 10001
WORKDIR /home/featurizers
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FEATURIZERS_PORT']), timeout=4); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["featurizers"]
CMD ["serve"]
