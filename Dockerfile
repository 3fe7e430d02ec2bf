FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/stoker \
    && /opt/stoker/bin/pip install --no-cache-dir --constraint /source/requirements.lock "/source[all]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home stoker
COPY --from=build /opt/stoker /opt/stoker
ENV PATH=/opt/stoker/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/stoker
EXPOSE 8004
CMD ["stoker", "--help"]
