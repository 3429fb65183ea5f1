// Shortest paths: Floyd-Warshall for all pairs, and breadth-first search from one vertex.
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <omp.h>

#define INF (INT_MAX / 2)

void floydWarshall(int **dist, int numVertices)
{
    for (int k = 0; k < numVertices; k++)
    {
        #pragma omp parallel for shared(dist)
        for (int i = 0; i < numVertices; i++)
        {
            if (i == k || dist[i][k] == INF)
                continue;
            #pragma omp simd
            for (int j = 0; j < numVertices; j++)
            {
                int viaK = dist[i][k] + dist[k][j];
                if (viaK < dist[i][j])
                    dist[i][j] = viaK;
            }
        }
    }
}

// Counts edges from the source; -1 where there is no way. Returns the largest count.
int countHops(int **weight, int numVertices, int source, int *hops)
{
    bool *frontier = (bool *)calloc(numVertices, sizeof(bool));
    bool *next = (bool *)calloc(numVertices, sizeof(bool));
    int level = 0;

    #pragma omp parallel for
    for (int v = 0; v < numVertices; v++)
        hops[v] = -1;
    hops[source] = 0;
    frontier[source] = true;

    while (true)
    {
        bool grew = false;
        #pragma omp parallel for reduction(||:grew)
        for (int v = 0; v < numVertices; v++)
        {
            next[v] = false;
            for (int u = 0; u < numVertices && hops[v] < 0; u++)
            {
                if (frontier[u] && weight[u][v] != INF)
                {
                    hops[v] = level + 1;
                    next[v] = true;
                    grew = true;
                }
            }
        }
        if (!grew)
            break;
        bool *temp = frontier;
        frontier = next;
        next = temp;
        level++;
    }
    free(frontier);
    free(next);
    return level;
}

int main()
{
    int n = 200;
    int **dist = (int **)malloc(n * sizeof(int *));
    int *hops = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n; i++)
    {
        dist[i] = (int *)malloc(n * sizeof(int));
        for (int j = 0; j < n; j++)
            dist[i][j] = (i == j) ? 0 : (rand() % 40 == 0) ? 1 + rand() % 9 : INF;
    }
    omp_set_num_threads(4);
    printf("Eccentricity of 0: %d hops\n", countHops(dist, n, 0, hops));
    floydWarshall(dist, n);
    printf("Distance from 0 to %d: %d\n", n - 1, dist[0][n - 1]);
    return 0;
}
