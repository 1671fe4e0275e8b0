/* A water tank as an FMI 2.0 co-simulation FMU. `example_plants.py` describes its variables. */
#include <stdio.h>
#include <stdlib.h>

enum { OK, WARNING, DISCARD, ERROR };
enum { PUMP, RAIN, LEVEL, LEAK, BRIM, VARIABLES };
enum { TERMINATED = 3 };

typedef void Logger(void *, const char *, int, const char *, const char *, ...);
typedef struct {
    double v[VARIABLES];
    Logger *log;
} Tank;

void *fmi2Instantiate(char *name, int kind, char *guid, char *resources, Logger **callbacks)
{
    Tank *tank = malloc(sizeof *tank);
    *tank = (Tank){{[LEVEL] = 1, [LEAK] = 0.1, [BRIM] = 1e9}, callbacks[0]};
    return tank;
}

void fmi2FreeInstance(Tank *tank) { free(tank); }

int fmi2ExitInitializationMode(Tank *tank) { return tank->v[LEAK] < 0 ? ERROR : OK; }

int fmi2GetReal(Tank *tank, unsigned *references, size_t count, double *values)
{
    while (count--) values[count] = tank->v[references[count]];
    return OK;
}

int fmi2SetReal(Tank *tank, unsigned *references, size_t count, double *values)
{
    while (count--) tank->v[references[count]] = values[count];
    return OK;
}

/* At the brim it asks to stop. Too long a step it discards, without asking to stop. */
int fmi2DoStep(Tank *tank, double now, double step)
{
    double *v = tank->v;
    if (step * v[LEAK] > 1) {
        tank->log(NULL, "tank", DISCARD, "logAll", "logged: the step is too long");
        puts("printed: the step is too long");
        return DISCARD;
    }
    v[LEVEL] += step * (v[PUMP] + v[RAIN] - v[LEAK] * v[LEVEL]);
    return v[LEVEL] < v[BRIM] ? OK : DISCARD;
}

int fmi2GetBooleanStatus(Tank *tank, int kind, int *value)
{
    *value = kind == TERMINATED && tank->v[LEVEL] >= tank->v[BRIM];
    return OK;
}

/* The standard requires the rest to exist. */
#define IDLE(name) int fmi2##name(void) { return OK; }
IDLE(SetupExperiment) IDLE(EnterInitializationMode) IDLE(Terminate) IDLE(Reset)
IDLE(GetTypesPlatform) IDLE(GetVersion) IDLE(SetDebugLogging) IDLE(CancelStep)
IDLE(GetInteger) IDLE(GetBoolean) IDLE(GetString) IDLE(SetInteger) IDLE(SetBoolean) IDLE(SetString)
IDLE(GetFMUstate) IDLE(SetFMUstate) IDLE(FreeFMUstate) IDLE(SerializedFMUstateSize)
IDLE(SerializeFMUstate) IDLE(DeSerializeFMUstate) IDLE(GetDirectionalDerivative)
IDLE(SetRealInputDerivatives) IDLE(GetRealOutputDerivatives)
IDLE(GetStatus) IDLE(GetRealStatus) IDLE(GetIntegerStatus) IDLE(GetStringStatus)
